import{j as t,k as e,E as i}from"./index-CKBbEds7.js";function a(){return t.jsx(e,{title:"Identity",fill:!0,children:t.jsx(i,{title:"This page is not built yet"})})}export{a as default};
