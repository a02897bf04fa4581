import{j as t,k as e,E as s}from"./index-CKBbEds7.js";function a(){return t.jsx(e,{title:"Segments",fill:!0,children:t.jsx(s,{title:"This page is not built yet"})})}export{a as default};
