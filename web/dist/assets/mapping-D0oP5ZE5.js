import{j as t,k as e,E as i}from"./index-CKBbEds7.js";function s(){return t.jsx(e,{title:"Mapping",fill:!0,children:t.jsx(i,{title:"This page is not built yet"})})}export{s as default};
